group: spatial_grounding
task:
  - {task: scanrefer, dataset_kwargs: {brief: true}}
  - {task: nr3d, dataset_kwargs: {brief: true}}
  - {task: multi3drefer, dataset_kwargs: {brief: true}}
  - {task: vigil3d, dataset_kwargs: {brief: true}}
