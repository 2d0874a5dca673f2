benchmarks:
  my_office:
    splits: {test: {files: [questions.csv]}}
    scene_sources: [folder]
    settings: {scenes: object_table.json.gz}
  my_sqa3d:
    version: 3
    loader: spatial_evals.tasks.sqa3d:SQA3D
    splits:
      test:
        files: [sqa3d/v1_balanced_questions_test_scannetv2.json, sqa3d/v1_balanced_sqa_annotations_test_scannetv2.json]
    contexts: [graph, blind, swapped]
    protocols: [leo]
    scene_sources: [scannet, table]
    poses: confirmed
    generation: {max_tokens: 64, temperature: 0}
