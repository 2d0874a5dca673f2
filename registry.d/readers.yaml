benchmarks:
  scanreqa_rel:
    version: 1
    title: ScanQA's spatial relations, asked forwards and backwards
    citation: Zhang, Peng, Gao and others, arXiv:2504.04540
    url: https://github.com/EmbodiedCity/ScanReQA.code
    licence: CC BY 4.0; its ScanQA questions are CC BY-NC-SA 3.0
    loader: spatial_evals.tasks.scanreqa:Relative
    splits:
      val: {files: [scanreqa/Rel_SpatialQA.json, scanqa/ScanQA_v1.0_val.json]}
    contexts: [graph, blind, swapped, bev, multiview, his]
    protocols: [scanreqa]
    headline: accuracy
    metrics: [judge]
    scene_sources: [scannet, table]

  scanreqa_abs:
    version: 1
    title: Which of four coordinates is an object's centre
    citation: Zhang, Peng, Gao and others, arXiv:2504.04540
    url: https://github.com/EmbodiedCity/ScanReQA.code
    licence: CC BY 4.0
    loader: spatial_evals.tasks.scanreqa:Absolute
    splits:
      val: {files: [scanreqa/Abs_SpatialQA.json]}
    contexts: [graph, blind, swapped, bev, multiview, his]
    protocols: [scanreqa]
    extractor: letter
    headline: accuracy
    scene_sources: [scannet, table]

files:
  scanreqa/Rel_SpatialQA.json:
    origins: [{hub: EmbodiedCity/ScanReQA, path: datasets/Rel_SpatialQA.json}]
    instructions: &scanreqa It is under datasets/ at https://huggingface.co/datasets/EmbodiedCity/ScanReQA.
  scanreqa/Abs_SpatialQA.json:
    origins: [{hub: EmbodiedCity/ScanReQA, path: datasets/Abs_SpatialQA.json}]
    instructions: *scanreqa
