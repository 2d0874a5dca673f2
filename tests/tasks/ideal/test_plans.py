import math

import pytest

from spatial_evals.scorers.layout.records import Truth
from spatial_evals.tasks.ideal.benchmark import layout_plan
from spatial_evals.tasks.ideal.data.annotations import Annotations, Viewpoint


@pytest.mark.parametrize(("turn", "heading"), [(0, 90), (45, 135), (-90, 0), (180, -90)])
def test_the_camera_looks_where_blender_points_it(turn, heading):
    viewpoint = Viewpoint((1, -2, 1.5), (math.radians(80), 0, math.radians(turn)), focal_mm=16)
    plan = layout_plan(Annotations(Truth("bedroom", (4, 5, 3), (), (), 0), (), viewpoint), None)
    assert (plan.camera.x, plan.camera.y, plan.camera.heading_deg) == pytest.approx(
        (1, -2, heading), abs=1e-9
    )
    assert plan.view_deg == pytest.approx(90)  # the sensor is twice the focal length
