group: spatial_core
task:
  - {task: ideal_bench, dataset_kwargs: {brief: true}}
  - {task: real3dqa, dataset_kwargs: {brief: true}}
  - {task: real3dqa_rotation, dataset_kwargs: {brief: true}}
  - {task: scanreqa_rel, dataset_kwargs: {brief: true}}
  - {task: scanreqa_abs, dataset_kwargs: {brief: true}}
  - {task: scanqa, dataset_kwargs: {brief: true}}
  - {task: sqa3d, dataset_kwargs: {brief: true}}
