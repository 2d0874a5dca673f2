import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from spatial_evals.errors import InputError
from spatial_evals.scene.render import Box, cache, cached_picture
from spatial_evals.scene.render.boxes import box_mesh
from spatial_evals.scene.render.cache import draw_all
from spatial_evals.scene.render.pictures import ScenePictures
from spatial_evals.scene.render.style import Style
from support.pictures import RED, pixels


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def painter():
    def paint():
        paint.calls += 1
        time.sleep(0.05)
        return Image.new("RGB", (8, 8), RED)

    paint.calls = 0
    return paint


def test_threads_share_one_lazy_drawing(painter):
    assets = [cached_picture("red", painter) for _ in range(6)]
    assert painter.calls == 0
    with ThreadPoolExecutor(6) as pool:
        (path,) = set(pool.map(lambda asset: asset.path(), assets))
    assert painter.calls == 1
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_processes_share_one_drawing():
    script = (
        "import time; from PIL import Image\n"
        "from spatial_evals.scene.render.cache import cached_picture, draw_all\n"
        "def paint(): print('drawn'); time.sleep(0.5); return Image.new('RGB', (8, 8))\n"
        "draw_all([[cached_picture('black', paint)]])"  # with no guard for the main module
    )
    runs = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(3)
    ]
    assert "".join(run.communicate()[0] for run in runs) == "drawn\n"
    assert [run.returncode for run in runs] == [0, 0, 0]


def test_a_truncated_file_is_drawn_again(painter):
    asset = cached_picture("red", painter)
    os.truncate(asset.path(), 30)
    assert pixels(asset)[0, 0].tolist() == list(RED)


def test_an_error_reaches_the_caller_and_leaves_nothing(tmp_path):
    def fail():
        raise InputError("bad mesh")

    with pytest.raises(InputError, match="bad mesh"):
        draw_all([[cached_picture("bad", fail)]])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_the_key_follows_geometry_camera_options_and_version(monkeypatch):
    def key(color=RED, view="00", **options):
        mesh = box_mesh([Box((0, 0, 0), (1, 1, 1), color)])
        return ScenePictures.of_geometry("cube", mesh, Style(**options)).overview([view]).key

    assert key() == key(size=1024, cutaway=True)
    keys = [key(), key((1, 2, 3)), key(view="01"), key(size=64), key(preset="paper"), key(cut_height=1)]
    monkeypatch.setattr(cache, "RENDERER_VERSION", -1)
    assert len({*keys, key()}) == 7
