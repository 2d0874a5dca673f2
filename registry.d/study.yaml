benchmarks:
  mmvet3d:
    version: 1
    title: Open questions about single objects, graded by a judge model
    citation: Qi and others, ShapeLLM, 2024
    url: https://github.com/qizekun/ShapeLLM
    licence: Apache 2.0; each 3D model has its own
    loader: spatial_evals.tasks.mmvet3d:MMVet3D
    splits:
      test: {items: 232, files: [3dmmvet/question.jsonl, 3dmmvet/gt.jsonl]}
    contexts: [image, blind]
    protocols: [revisiting]
    extractor: text
    headline: judge
    metrics: [judge]
    settings: {point_clouds: true, judge_repeats: 5}

  objaverse_caption:
    version: 1
    title: Captions for Objaverse objects
    citation: Qi and others, GPT4Point, 2023
    url: https://github.com/Pointcept/GPT4Point
    licence: MIT; each 3D model has its own, and some forbid commercial use
    loader: spatial_evals.tasks.objaverse_caption:ObjaverseCaption
    splits:
      test: {items: 1000, files: [objaverse_caption/cap3d_caption_test.json]}
    contexts: [image, blind]
    protocols: [revisiting, ptb]
    extractor: text
    headline: cider
    metrics: [judge]
    settings: {point_clouds: true}

files:
  3dmmvet/question.jsonl:
    sha256: 8fc2d1d4cab4e214df613a497aca15153380c80c6401777e7df4299fdb37611d
    instructions: &objects Copy it from https://github.com/LLM-class-group/Revisiting-3D-LLM-Benchmarks at commit bd12fbe. The clouds go in points/ beside it, as NAME.npy.
  3dmmvet/gt.jsonl:
    sha256: a16425302f8743e451ece9dcff57024a4e26494298f2c773bd01e0cbdacbb006
    instructions: *objects
  objaverse_caption/cap3d_caption_test.json:
    sha256: a957b83f49a454ece3dce2b76e03e16ea7134d6d3c26af5aa324b5fed6c3a908
    instructions: *objects
