import gzip
import struct
from contextlib import suppress

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_evals.errors import InputError
from spatial_evals.scene.formats import geometry_files
from spatial_evals.scene.formats.geometry_files import read_geometry
from support import meshes

# Vertex 3 is unused and vertex 4 repeats vertex 0: a reader that tidies up would shift the indices.
VERTICES = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0), (9, 9, 9), (0, 0, 0), (0, 0, 3)], float)
COLORS = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (9, 9, 9), (50, 60, 70), (255, 255, 0)], np.uint8)
FACES = np.array([(0, 1, 2), (4, 2, 5)])


def ply(encoding="binary_little_endian", vertices=VERTICES, faces=FACES):
    header = (
        f"ply\nformat {encoding} 1.0\nelement vertex {len(vertices)}\n"
        + "".join(f"property float {axis}\n" for axis in "xyz")
        + "".join(f"property uchar {band}\n" for band in ("red", "green", "blue"))
        + f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = [("3f3B", [*point, *color]) for point, color in zip(vertices, COLORS, strict=False)]
    rows += [(f"B{len(face)}i", [len(face), *face]) for face in faces]
    if encoding == "ascii":
        return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).encode()
    order = "<" if "little" in encoding else ">"
    return header.encode() + b"".join(struct.pack(order + layout, *row) for layout, row in rows)


def obj(scale=255):
    lines = [f"v {x} {y} {z} {r} {g} {b}" for x, y, z, r, g, b in np.c_[VERTICES, COLORS / scale]]
    return "\n".join([*lines, *(f"f {a} {b} {c}" for a, b, c in FACES + 1), ""]).encode()


def glb():
    y_up = VERTICES[:, [0, 2, 1]] * (1, 1, -1)
    return trimesh.Trimesh(y_up, FACES, vertex_colors=COLORS, process=False).export(file_type="glb")


def windows(content):
    return b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n") + b"\r\n"


def read(folder, name, content, **options):
    (folder / name).write_bytes(content)
    return read_geometry(folder / name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("little.ply", ply),
        ("big.PLY", lambda: ply("binary_big_endian")),
        ("text.ply", lambda: ply("ascii")),
        ("windows.ply", lambda: windows(ply("ascii"))),
        ("floats.ply", lambda: ply("ascii").replace(b"property uchar", b"property float")),
        ("diffuse.ply", lambda: ply("ascii").replace(b"property uchar ", b"property uchar diffuse_")),
        ("capital.ply", lambda: ply().replace(b"red", b"Red")),
        ("packed.ply.gz", lambda: gzip.compress(ply())),
        ("mesh.glb", glb),
    ],
)
def test_ply_and_glb_keep_vertices_in_order_with_z_up(tmp_path, name, content):
    mesh = read(tmp_path, name, content(), glb_colors="srgb")  # trimesh writes the bytes as they are
    assert mesh.vertices.tolist() == VERTICES.tolist()
    assert mesh.colors.tolist() == COLORS.tolist()
    assert mesh.faces.tolist() == FACES.tolist()


@pytest.mark.parametrize(
    "content",
    [
        obj(),
        obj(scale=1),
        windows(obj()),
        obj().replace(b"\n", b" # note\n"),
        obj().replace(b"\n", b"\n  ").replace(b"v ", b"v\t"),
        "# 单位\n".encode("gbk") + b"#\x81 usemtl none\n" + obj(),
        obj().replace(b"f 1 2 3", b"f -6 -5 -4"),
        obj().replace(b"f 1 2 3", b"vn 0 0 1\no part\nf 1//1 2//1 3//1"),
    ],
    ids=["plain", "bytes", "windows", "comments", "indents", "code page", "backwards", "normals"],
)
def test_an_obj_gives_its_triangles_and_their_colours(tmp_path, content):
    mesh = read(tmp_path, "a.obj", content)
    assert mesh.vertices[mesh.faces].tolist() == VERTICES[FACES].tolist()
    assert mesh.colors[mesh.faces].tolist() == COLORS[FACES].tolist()


def test_an_obj_without_faces_is_a_cloud(tmp_path):
    cloud = read(tmp_path, "a.obj", obj(scale=1).partition(b"f")[0])
    assert cloud.faces is None
    assert (cloud.vertices.tolist(), cloud.colors.tolist()) == (VERTICES.tolist(), COLORS.tolist())


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_quads_become_triangles_and_no_faces_make_a_cloud(tmp_path, encoding):
    assert len(read(tmp_path, "quad.ply", ply(encoding, faces=[(0, 1, 2, 5)])).faces) == 2
    cloud = read(tmp_path, "cloud.ply", ply(encoding, faces=[]))
    assert cloud.faces is None and cloud.colors.tolist() == COLORS.tolist()


@pytest.mark.parametrize("encoding", ["binary_little_endian", "binary_big_endian"])
def test_a_binary_file_may_mix_polygons(tmp_path, encoding):
    content = ply(encoding, faces=[(0, 1, 2), (5, 4, 3, 2, 1), (1, 2, 3, 4)])
    fans = [[0, 1, 2], [5, 4, 3], [5, 3, 2], [5, 2, 1], [1, 2, 3], [1, 3, 4]]
    assert read(tmp_path, "mixed.ply", content).faces.tolist() == fans
    with pytest.raises(InputError, match="truncated"):
        read(tmp_path, "cut.ply", content[:-2])


def test_colours_of_any_spelling_stay_when_faces_have_properties_too(tmp_path):
    header = ply(faces=FACES[:1]).replace(b"uchar red", b"uchar Red")
    content = header.replace(b"end_header", b"property uchar label\nend_header") + b"\x07"
    assert read(tmp_path, "labelled.ply", content).colors.tolist() == COLORS.tolist()


def test_the_upward_axis_can_be_named(tmp_path):
    assert read(tmp_path, "a.ply", ply(), up="y").vertices[[2, 5]].tolist() == [[0, 0, 2], [0, -3, 0]]


def test_materials_and_textures_become_colours(tmp_path):
    Image.new("RGB", (4, 4), (0, 200, 0)).save(tmp_path / "green.png")
    (tmp_path / "two.mtl").write_text("newmtl a\nKd 1 0 0\nnewmtl b\nmap_Kd green.png\n")
    text = "mtllib two.mtl\n" + "v 0 0 0\nv 1 0 0\nv 0 1 0\n" * 2 + "vt 0.5 0.5\n"
    text += "usemtl a\nf 1/1 2/1 3/1\nusemtl b\nf 4/1 5/1 6/1\n"
    mesh = read(tmp_path, "two.obj", text.encode())
    assert sorted(mesh.colors[mesh.faces].tolist()) == [[[0, 200, 0]] * 3, [[255, 0, 0]] * 3]


def test_a_missing_texture_is_reported(tmp_path, caplog):
    (tmp_path / "a.mtl").write_text("newmtl a\nmap_Kd lost.png\n")
    read(tmp_path, "a.obj", b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl a\nf 1/1 2/1 3/1\n")
    assert "a.obj loses colours without lost.png" in caplog.text


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_gaussian_splats_have_colours(tmp_path, encoding):
    cloud = read(tmp_path, "a.ply", meshes.splats([(1.77245, -1.77245, -1.77245), (9, -9, 0.354)], encoding))
    assert cloud.colors.tolist() == [[255, 0, 0], [255, 0, 153]] and cloud.faces is None


def test_glb_nodes_are_placed(tmp_path):
    scene = trimesh.Scene()
    for height in (0, 5):
        scene.add_geometry(
            trimesh.creation.box(), transform=trimesh.transformations.translation_matrix((0, height, 0))
        )
    mesh = read(tmp_path, "two.glb", scene.export(file_type="glb"))
    assert np.ptp(mesh.vertices, axis=0).tolist() == [1, 1, 6]


@pytest.mark.parametrize("scale", [1, 255])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_colours_on_either_scale(tmp_path, scale, order):
    np.save(tmp_path / "cloud.npy", np.asarray(np.c_[VERTICES, COLORS / scale], order=order))
    cloud = read_geometry(tmp_path / "cloud.npy")
    assert cloud.vertices.tolist() == VERTICES.tolist() and cloud.colors.tolist() == COLORS.tolist()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{"a": 1}]), "pickle"),
        (np.zeros((4, 5)), "shape"),
        (np.zeros((0, 6)), "empty"),
        (np.full((4, 6), np.nan), "NaN"),
        (np.full((4, 3), 1e30), "limit"),
    ],
)
def test_unfit_arrays(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=rf"a\.npy.*{cause}"):
        read_geometry(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ply", lambda: b"", "empty"),
        ("a.ply", lambda: ply(vertices=[], faces=[]), "empty"),
        ("a.obj", lambda: b"# nothing\n", "empty"),
        ("a.ply", lambda: ply()[:-5], "truncated"),
        ("a.ply", lambda: ply()[:40], "truncated"),
        ("a.ply", lambda: ply("ascii")[:-4], "truncated"),
        ("a.obj", lambda: obj()[:-3], "truncated"),
        ("a.obj", lambda: b"v 0 0 0 1 1 1\nv 1 0 0 1 1", "truncated"),
        ("a.obj", lambda: obj() + b"f 0 1 2\n", "counts from 1"),
        ("a.obj", lambda: obj() + b"f -7 1 2\n", "index -7"),
        ("a.obj", lambda: obj() + b"f -3 -2 -1\nv 1 1 1 0 0 0\n", "negative indices"),
        ("a.obj", lambda: obj() + b"v 1 1 1\n", "only some of its vertices have colours"),
        ("a.obj", lambda: b"v 0 0 0\n" * 6 + b"vn 0 0 1\nf 1//1 2//1 3//1\nf 1 2 3 4 5 6\n", "several ways"),
        ("a.glb", lambda: glb()[:-9], "truncated"),
        ("a.ply", lambda: ply(vertices=VERTICES * np.nan), "6 of 6 vertices are NaN"),
        ("a.obj", lambda: b"v nan nan nan\n" * 3 + b"f 1 2 3\n", "NaN"),
        ("a.ply", lambda: ply(faces=[(0, 1, 6)]), "vertex 6"),
        ("a.ply", lambda: ply().replace(b"vertex 6", b"vertex 4000000000"), "too large.*20,000,000"),
        ("a.stl", lambda: b"solid", "Give one of"),
    ],
)
def test_unfit_files_name_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, name, content())


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.ply").open("wb") as file:
        file.truncate(geometry_files.MAX_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        read_geometry(tmp_path / "huge.ply")


@given(st.integers(0, len(ply()) - 1), st.integers(0, 255))
def test_a_damaged_byte_gives_a_valid_mesh_or_our_error(tmp_path_factory, place, value):
    content = bytearray(ply())
    content[place] = value
    with suppress(InputError):
        mesh = read(tmp_path_factory.getbasetemp(), "damaged.ply", content)
        assert np.isfinite(mesh.vertices).all()
        assert mesh.faces is None or mesh.faces.max() < len(mesh.vertices)
