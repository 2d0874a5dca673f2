# The catalogue. In each benchmark the first split, context and protocol are the defaults.
# Raise a benchmark's version whenever its scores stop being comparable, and say why in CHANGELOG.md.

benchmarks:
  sqa3d:
    version: 1
    title: Situated questions about ScanNet rooms
    citation: Ma, Yong, Zheng, Li, Liang, Zhu and Huang, ICLR 2023
    url: https://github.com/SilongYong/SQA3D
    licence: CC BY 4.0
    loader: spatial_evals.tasks.sqa3d:SQA3D
    splits:
      test:
        items: 3519
        files: [sqa3d/v1_balanced_questions_test_scannetv2.json, sqa3d/v1_balanced_sqa_annotations_test_scannetv2.json]
      val:
        items: 3261
        files: [sqa3d/v1_balanced_questions_val_scannetv2.json, sqa3d/v1_balanced_sqa_annotations_val_scannetv2.json]
      train:
        files: [sqa3d/v1_balanced_questions_train_scannetv2.json, sqa3d/v1_balanced_sqa_annotations_train_scannetv2.json]
    contexts: [graph, blind, swapped, bev, multiview, ego]
    protocols: [leo, chatscene, video3d, real3dqa, scanreqa, sqa3d_strict]
    headline: em
    metrics: [judge]
    scene_sources: [scannet, table]
    poses: confirmed

  real3dqa:
    version: 1
    title: The SQA3D questions that text alone does not answer
    citation: Ma, Sun, Chen and others, ICLR 2026, arXiv:2603.23523
    url: https://github.com/xianzhengma/Real-3DQA
    licence: CC BY-SA 4.0
    loader: spatial_evals.tasks.real3dqa:Real3DQA
    splits:
      test: {items: 1485, files: [real3dqa/debiased_test.jsonl]}
    contexts: [graph, blind, swapped, bev, multiview, ego]
    protocols: [real3dqa, leo]
    headline: em
    metrics: [judge]
    scene_sources: [scannet, table]
    poses: unconfirmed

  real3dqa_rotation:
    version: 1
    title: Each situated question at four headings
    citation: Ma, Sun, Chen and others, ICLR 2026, arXiv:2603.23523
    url: https://github.com/xianzhengma/Real-3DQA
    licence: CC BY-SA 4.0
    loader: spatial_evals.tasks.real3dqa:Real3DQARotation
    splits:
      test:
        items: 3000
        files: [real3dqa/rotation_0.jsonl, real3dqa/rotation_90.jsonl, real3dqa/rotation_180.jsonl, real3dqa/rotation_270.jsonl]
    contexts: [graph, blind, swapped, bev, multiview, ego]
    protocols: [real3dqa, leo]
    headline: vrs
    metrics: [judge]
    scene_sources: [scannet, table]
    poses: unconfirmed

  scanqa:
    version: 1
    title: Open questions about ScanNet rooms
    citation: Azuma, Miyanishi, Kurita and Kawanabe, CVPR 2022
    url: https://github.com/ATR-DBI/ScanQA
    licence: CC BY-NC-SA 3.0
    loader: spatial_evals.tasks.scanqa:ScanQA
    splits:
      val: {items: 4675, files: [scanqa/ScanQA_v1.0_val.json]}
      test_w_obj: {items: 4976, files: [scanqa/ScanQA_v1.0_test_w_obj.json], answers: false}
      test_wo_obj: {items: 6149, files: [scanqa/ScanQA_v1.0_test_wo_obj.json], answers: false}
      train: {files: [scanqa/ScanQA_v1.0_train.json]}
    contexts: [graph, blind, swapped, bev, multiview, his]
    protocols: [leo, scanqa, chatscene, video3d, real3dqa, scanreqa, revisiting]
    headline: em
    metrics: [judge]
    scene_sources: [scannet, table]

files:
  scanqa/ScanQA_v1.0_val.json:
    sha256: 6bc2788694e80b2ad24caeb699dfd624836c2d5ce83f7536780df7dc31e56ed8
    origins:
      - url: https://raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/scanqa/ScanQA_v1.0_val.json
      - url: https://raw.githubusercontent.com/NikolasHars/ScanQA_visualization/e5175422cc952c3c9557c97c59677e1f1929845c/ScanQA_v1.0_val.json
    instructions: &scanqa The authors' copy is at https://drive.google.com/drive/folders/1-21A3TBE0QuofEwDg5oDz2z0HEdbVgL2.
  scanqa/ScanQA_v1.0_test_w_obj.json:
    sha256: 197f25a22234f386f8a4e755f73e93a2d45923bf88770f97f86d46f4bd11dc23
    origins:
      - url: https://raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/scanqa/ScanQA_v1.0_test_w_obj.json
    instructions: *scanqa
  scanqa/ScanQA_v1.0_test_wo_obj.json:
    sha256: 830a614abff9db7da3b8c6fd44a38b53aed83c0ff2517a85d847e4f833df23bf
    origins:
      - url: https://raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/scanqa/ScanQA_v1.0_test_wo_obj.json
    instructions: *scanqa
  scanqa/ScanQA_v1.0_train.json:
    origins:
      - url: https://drive.google.com/uc?id=1-EmSpD_PMX-W4f2xX-zclB5TPrLemi-U
    instructions: *scanqa

  sqa3d/v1_balanced_questions_test_scannetv2.json:
    sha256: c0eb2f20637baada45269a3a6432e70f64d2e93e1b249e817624f300e33b908a
    origins:
      - url: https://raw.githubusercontent.com/SilongYong/SQA3D/a98da8fda65f81f614bdfed48c27aae34975c566/LLM/v1_balanced_questions_test_scannetv2.json
      - {url: "https://zenodo.org/record/7792397/files/sqa_task.zip", member: sqa_task/balanced/v1_balanced_questions_test_scannetv2.json}
    instructions: &sqa3d It is in sqa_task.zip at https://zenodo.org/record/7792397.
  sqa3d/v1_balanced_sqa_annotations_test_scannetv2.json:
    sha256: 3688605d401be1236aa6f837ac519862a0712ff775f40fac8541922f01b1a101
    origins:
      - url: https://raw.githubusercontent.com/SilongYong/SQA3D/a98da8fda65f81f614bdfed48c27aae34975c566/LLM/v1_balanced_sqa_annotations_test_scannetv2.json
      - {url: "https://zenodo.org/record/7792397/files/sqa_task.zip", member: sqa_task/balanced/v1_balanced_sqa_annotations_test_scannetv2.json}
    instructions: *sqa3d
  sqa3d/v1_balanced_questions_val_scannetv2.json:
    sha256: 56537f29b22e4afb38dbb7627e68c31da5b85172d4eea201c3d0b48bfc88961c
    origins:
      - url: https://raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/sqa3d/balanced/v1_balanced_questions_val_scannetv2.json
      - {url: "https://zenodo.org/record/7792397/files/sqa_task.zip", member: sqa_task/balanced/v1_balanced_questions_val_scannetv2.json}
    instructions: *sqa3d
  sqa3d/v1_balanced_sqa_annotations_val_scannetv2.json:
    sha256: c7dfdd12bbf6bbab6a0d1a06f0066263c5cf209ce5b890263c11b98933132635
    origins:
      - url: https://raw.githubusercontent.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks/bd12fbe0dadfc554a9358e9ec93f498638bcd219/data/sqa3d/balanced/v1_balanced_sqa_annotations_val_scannetv2.json
      - {url: "https://zenodo.org/record/7792397/files/sqa_task.zip", member: sqa_task/balanced/v1_balanced_sqa_annotations_val_scannetv2.json}
    instructions: *sqa3d
  sqa3d/v1_balanced_questions_train_scannetv2.json:
    origins:
      - {url: "https://zenodo.org/record/7792397/files/sqa_task.zip", member: sqa_task/balanced/v1_balanced_questions_train_scannetv2.json}
    instructions: *sqa3d
  sqa3d/v1_balanced_sqa_annotations_train_scannetv2.json:
    origins:
      - {url: "https://zenodo.org/record/7792397/files/sqa_task.zip", member: sqa_task/balanced/v1_balanced_sqa_annotations_train_scannetv2.json}
    instructions: *sqa3d

  real3dqa/debiased_test.jsonl:
    origins: [{hub: Oliver-Ma/Real-3DQA, path: data/test/debiased_test.jsonl}]
  real3dqa/rotation_0.jsonl:
    origins: [{hub: Oliver-Ma/Real-3DQA, path: data/test/rotation_0.jsonl}]
  real3dqa/rotation_90.jsonl:
    origins: [{hub: Oliver-Ma/Real-3DQA, path: data/test/rotation_90.jsonl}]
  real3dqa/rotation_180.jsonl:
    origins: [{hub: Oliver-Ma/Real-3DQA, path: data/test/rotation_180.jsonl}]
  real3dqa/rotation_270.jsonl:
    origins: [{hub: Oliver-Ma/Real-3DQA, path: data/test/rotation_270.jsonl}]
