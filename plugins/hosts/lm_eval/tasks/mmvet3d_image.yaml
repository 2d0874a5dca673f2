task: mmvet3d_image
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: mmvet3d
dataset_name: image
