import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from spatial_evals.errors import InputError
from spatial_evals.files.tensors import read_pickle, read_tensors


@pytest.mark.slow
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@given(arrays(">f4", array_shapes(min_side=0)) | arrays("i8", array_shapes()).map(np.asfortranarray))
def test_arrays_come_back_from_every_protocol(protocol, array):
    content = pickle.dumps({"array": array, "scalar": np.float32(1.5), "text": ["é"]}, protocol)
    found = read_pickle(io.BytesIO(content), "it")
    np.testing.assert_array_equal(found.pop("array"), array)
    assert found == {"scalar": 1.5, "text": ["é"]}


def test_a_pickle_that_would_act_is_refused(tmp_path):
    class Acts:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with zipfile.ZipFile(tmp_path / "cache.pth", "w") as archive:
        archive.writestr("cache/data.pkl", pickle.dumps({"qid": Acts()}))
    with pytest.raises(InputError, match="mkdir, which is not plain data"):
        read_tensors(tmp_path / "cache.pth")
    np.savez(tmp_path / "cache.npz", qid=np.array([Acts()]))
    with pytest.raises(InputError, match="without pickles"):
        read_tensors(tmp_path / "cache.npz")
    assert not (tmp_path / "made").exists()


def test_a_circular_pickle_is_refused():
    circle = []
    circle.append(circle)
    with pytest.raises(InputError, match="nested"):
        read_pickle(io.BytesIO(pickle.dumps(circle)), "it")


def test_torch_files_are_read_without_torch(tmp_path):
    torch = pytest.importorskip("torch")
    base = torch.arange(24.0).reshape(2, 3, 4)
    tensors = [
        base,
        base.permute(2, 0, 1)[1:],
        base.half(),
        base.bfloat16()[:, 1],
        base.long(),
        base[0, 0, 1],
        base[:0],
    ]
    torch.save({"tensors": tuple(tensors), "qid": ["a"]}, tmp_path / "cache.pth")
    for found, tensor in zip(read_tensors(tmp_path / "cache.pth")["tensors"], tensors, strict=True):
        np.testing.assert_array_equal(np.asarray(found, float), tensor.double().numpy())
    (tmp_path / "cut.pth").write_bytes((tmp_path / "cache.pth").read_bytes()[:-200])
    with pytest.raises(InputError, match="whole file"):
        read_tensors(tmp_path / "cut.pth")
