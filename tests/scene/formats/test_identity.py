import gzip
import shutil

import pytest
from PIL import Image

from spatial_evals.scene.formats.geometry_files import read_geometry
from spatial_evals.scene.formats.identity import geometry_hash
from spatial_evals.signature import file_hash
from support import meshes

OBJ = b"mtllib my room.mtl\r\nv 0 0 0\r\nv 1 0 0\r\nv 0 1 0\r\nvt 0 0\r\nusemtl a\r\nf 1/1 2/1 3/1\r\n"
PLY = (
    "ply\nformat ascii 1.0\ncomment TextureFile paint.png\nelement vertex 3\n"
    + "".join(f"property float {name}\n" for name in "xyzst")
    + "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    + "0 0 0 0 0\n1 0 0 0 0\n0 1 0 0 0\n3 0 1 2\n"
).encode()
FILES = {"a.obj": OBJ, "a.obj.gz": gzip.compress(OBJ), "a.ply": PLY, "a.glb": meshes.glb(texture="paint.png")}


@pytest.mark.parametrize("name", FILES)
def test_the_hash_follows_a_texture_and_not_the_folder(tmp_path, name):
    path, hashes = tmp_path / "here" / name, set()
    path.parent.mkdir()
    path.write_bytes(FILES[name])
    path.with_name("my room.mtl").write_text("newmtl a\n\tmap_kd /the/artists/paint.png\n")
    hashes.add(geometry_hash(path))
    for width, color in enumerate([(0, 200, 0), (200, 0, 0)], 2):
        Image.new("RGB", (width, 2), color).save(path.with_name("paint.png"))
        assert tuple(read_geometry(path).colors[0]) == color
        hashes.add(geometry_hash(path))
    assert len(hashes) == 3
    assert geometry_hash(shutil.copytree(path.parent, tmp_path / "there") / name) == geometry_hash(path)


def test_the_hash_follows_a_material(tmp_path):
    (tmp_path / "a.obj").write_bytes(OBJ)
    hashes = set()
    for color in ("1 0 0", "0 0.5 0"):
        (tmp_path / "my room.mtl").write_text(f"newmtl a\nKd {color}\n")
        hashes.add(geometry_hash(tmp_path / "a.obj"))
    assert len(hashes) == 2


def test_only_files_whose_colours_are_converted_differ_from_their_plain_hash(tmp_path):
    files = {"plain.ply": PLY, "splats.ply": meshes.splats([(0, 0, 0)]), "a.glb": meshes.glb()}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert [geometry_hash(tmp_path / name) == file_hash(tmp_path / name) for name in files] == [1, 0, 0]
    assert geometry_hash(tmp_path / "a.glb", "srgb") == file_hash(tmp_path / "a.glb")
