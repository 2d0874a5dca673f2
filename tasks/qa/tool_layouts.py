"""The fields by which other tools' prediction files are known, with the protocols of those tools."""

_EITHER = (
    ("Chat-Scene", "chatscene", ("pred", "ref_captions")),
    ("Video-3D LLM", "video3d", ("sample_id", "pred_response")),
)
SCANQA_TOOLS = (
    ("ScanQA", "scanqa", ("answer_top10",)),
    ("ScanQA", "scanqa", ("pred_answers_at10",)),
    *_EITHER,
)
SQA3D_TOOLS = (("the benchmark's baseline", "sqa3d_strict", ("answer_top10",)), *_EITHER)
