group: spatial_grounding
task:
  - {task: scanrefer, metadata: {spatial_brief: true}}
  - {task: nr3d, metadata: {spatial_brief: true}}
  - {task: multi3drefer, metadata: {spatial_brief: true}}
  - {task: vigil3d, metadata: {spatial_brief: true}}
