benchmarks:
  ideal_bench:
    version: 1
    title: A room's 3D layout from one picture
    citation: Cai, Zhou, Qu and Tai, 2026, arXiv:2607.03614
    url: https://github.com/IDEAL3D/IDEAL-Bench
    licence: CC BY 4.0
    loader: spatial_evals.tasks.ideal_bench:IdealBench
    splits:
      test: {items: 1000}
      rooms: {}
    contexts: [image, blind]
    protocols: [ideal]
    extractor: layout
    headline: overall
    generation: {max_tokens: 16384, temperature: 0.1}
    settings: {repository: IDEAL-Benchmark/IDEAL-Scenes}
