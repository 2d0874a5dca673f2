from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_evals.errors import InputError, OptionError
from spatial_evals.scene.formats.geometry_files import read_geometry
from spatial_evals.scene.formats.identity import geometry_hash
from support.meshes import glb

SHADES = np.arange(255).repeat(3).reshape(-1, 3)
LINEAR = np.where(
    SHADES <= 10, SHADES / 255 / 12.92, ((SHADES / 255 + 0.055) / 1.055) ** 2.4
)  # IEC 61966-2-1


def colors(folder, content, **options):
    (folder / "a.glb").write_bytes(content)
    return read_geometry(folder / "a.glb", **options).colors.tolist()


@pytest.mark.parametrize("material", [None, {}])
@pytest.mark.parametrize("stored", [LINEAR.astype("<f4"), np.rint(LINEAR * 65535).astype("<u2")])
def test_every_shade_returns_from_linear_vertex_colours(tmp_path, stored, material):
    assert colors(tmp_path, glb(stored, material)) == SHADES.tolist()


@pytest.mark.parametrize(
    "content",
    [
        glb(np.full((3, 4), 55, "u1")),
        glb(np.full((3, 4), 55, "u1"), mode=0),
        glb(np.full((3, 4), 14146, "<u2"), mode=0),
        glb(np.full((3, 3), 0.2159, "<f4"), mode=0),
        glb(material={"baseColorFactor": [0.2159, 0.2159, 0.2159, 1]}),
    ],
    ids=["bytes", "cloud", "16-bit cloud", "float cloud", "material"],
)
def test_colours_are_linear_unless_said_otherwise(tmp_path, content):
    assert colors(tmp_path, content) == [[128] * 3] * 3
    assert colors(tmp_path, content, glb_colors="srgb") == [[55] * 3] * 3


def test_a_texture_is_srgb_already(tmp_path):
    Image.new("RGB", (2, 2), (55, 128, 0)).save(tmp_path / "a.png")
    assert colors(tmp_path, glb(texture="a.png")) == [[55, 128, 0]] * 3


def test_a_misspelt_colour_space_is_refused(tmp_path):
    with pytest.raises(OptionError, match="linear, srgb"):
        colors(tmp_path, glb(), glb_colors="lineal")


_WHOLE = glb(np.full((3, 4), 55, "u1"), {"baseColorFactor": [1, 1, 1, 1]})


@pytest.mark.slow
@given(st.integers(0, len(_WHOLE) - 1), st.sampled_from(b'\0\xff"[]{}09a'))
def test_a_damaged_byte_gives_a_mesh_or_our_error_and_always_a_hash(tmp_path_factory, place, value):
    path = tmp_path_factory.getbasetemp() / "damaged.glb"
    path.write_bytes(_WHOLE[:place] + bytes([value]) + _WHOLE[place + 1 :])
    assert len(geometry_hash(path)) == 64
    with suppress(InputError):
        assert np.isfinite(read_geometry(path).vertices).all()
