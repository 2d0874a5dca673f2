benchmarks:
  towers:
    version: 1
    title: Which thing is on top of the tower?
    licence: MIT
    loader: spatial_evals_towers.benchmark:TowerQuestions
    splits:
      test: {items: 40}
    contexts: [graph, heights, blind, swapped, multiview]
    protocols: [exact]
    headline: accuracy
    metrics: [one_word]
    scene_sources: [towers]

# The new context also serves a built-in benchmark, as the task rooms_heights.
extend:
  rooms: {contexts: [heights]}
