group: spatial_qa
task:
  - {task: sqa3d, metadata: {spatial_brief: true}}
  - {task: real3dqa, metadata: {spatial_brief: true}}
  - {task: real3dqa_rotation, metadata: {spatial_brief: true}}
  - {task: scanqa, metadata: {spatial_brief: true}}
  - {task: scanreqa_rel, metadata: {spatial_brief: true}}
  - {task: scanreqa_abs, metadata: {spatial_brief: true}}
