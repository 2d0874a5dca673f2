# Rows from papers, for orientation. They were taken from READMEs and secondary copies of the tables, and are
# unconfirmed against the papers themselves. A protocol is inferred from the project's repository.
- benchmark: scanqa
  split: val
  source: arXiv:2412.00493v1, table 11
  rows:
    - {model: ScanQA baseline, protocol: scanqa, em: 21.05, bleu4: 10.08, meteor: 13.14, rouge_l: 33.33, cider: 64.86}
    - {model: Chat-Scene, protocol: chatscene, em: 21.62, bleu4: 14.31, meteor: 18.0, rouge_l: 41.56, cider: 87.7}
    - {model: Video-3D LLM, protocol: video3d, em: 30.1, bleu4: 16.17, meteor: 19.84, rouge_l: 49.02, cider: 102.06}
- benchmark: scanqa
  split: val
  source: arXiv:2311.12871, table 4
  rows:
    - {model: LEO, protocol: leo, em: 24.5, em_refined: 47.6, bleu4: 13.2, meteor: 20.0, rouge_l: 49.2, cider: 101.4}
- benchmark: scanqa
  split: val
  source: arXiv:2502.08503
  rows:
    - {model: "Qwen2-VL-72B, bird's-eye", protocol: revisiting, meteor: 12.8, rouge_l: 27.9, cider: 51.2}
    - {model: "Qwen2-VL-72B, multi-view", protocol: revisiting, meteor: 13.1, rouge_l: 29.1, cider: 54.0}
    - {model: "GPT-4o, bird's-eye", protocol: revisiting, meteor: 14.7, rouge_l: 25.8, cider: 47.2}
- benchmark: sqa3d
  split: test
  source: arXiv:2412.00493v1, table 7
  rows:
    - {model: SQA3D baseline, protocol: sqa3d_strict, em: 46.6}
    - {model: Chat-Scene, protocol: chatscene, em: 54.6}
    - {model: Video-3D LLM, protocol: video3d, em: 58.6}
- benchmark: sqa3d
  split: test
  source: arXiv:2603.23523, table 2
  rows:
    - {model: LEO, protocol: real3dqa, em: 49.4, em_refined: 52.2}
    - {model: GPT4Scene, protocol: real3dqa, em: 60.6, em_refined: 63.3}
- benchmark: sqa3d
  split: test
  source: the SQA3D repository
  rows:
    - {model: People, protocol: sqa3d_strict, em: 90.06}
    - {model: Blind baseline, protocol: sqa3d_strict, em: 43.65}
- benchmark: real3dqa
  split: test
  source: arXiv:2603.23523, table 2
  rows:
    - {model: 3D-LLM, protocol: real3dqa, em: 7.5, em_refined: 10.4}
    - {model: Chat-3D v2, protocol: real3dqa, em: 3.4, em_refined: 9.7}
    - {model: LEO, protocol: real3dqa, em: 14.3, em_refined: 19.1}
    - {model: Chat-Scene, protocol: real3dqa, em: 17.0, em_refined: 22.1}
    - {model: GPT4Scene, protocol: real3dqa, em: 33.1, em_refined: 36.9}
- benchmark: real3dqa_rotation
  split: test
  source: arXiv:2603.23523, table 3
  rows:
    - {model: 3D-LLM, protocol: real3dqa, vrs: 9.6, p1: 33.2, p2: 4.1, p3: 1.1, p4: 0.1}
    - {model: Chat-3D v2, protocol: real3dqa, vrs: 6.6, p1: 23.2, p2: 2.7, p3: 0.5, p4: 0.0}
    - {model: LEO, protocol: real3dqa, vrs: 14.3, p1: 46.9, p2: 8.1, p3: 1.6, p4: 0.4}
    - {model: Chat-Scene, protocol: real3dqa, vrs: 12.9, p1: 43.3, p2: 7.1, p3: 1.2, p4: 0.1}
    - {model: GPT4Scene, protocol: real3dqa, vrs: 18.2, p1: 55.5, p2: 14.3, p3: 2.5, p4: 0.5}
- benchmark: ideal_bench
  source: the IDEAL-Bench project page (arXiv:2607.03614)
  rows:
    - {model: Gemini 2.5 Pro, protocol: the authors', overall: 62.1}
- benchmark: mmvet3d
  source: arXiv:2502.08503
  rows:
    - {model: ShapeLLM-13B, protocol: GPT-4o-mini as judge, judge: 43.2}
    - {model: "GPT-4o, rendered", protocol: GPT-4o-mini as judge, judge: 58.1}
- benchmark: objaverse_caption
  source: arXiv:2502.08503
  rows:
    - {model: GPT4Point, protocol: raw strings, bleu1: 32.2, rouge_l: 35.5, cider: 78.0}
    - {model: "GPT-4o, rendered", protocol: raw strings, bleu1: 36.2, rouge_l: 36.8, cider: 79.3}
