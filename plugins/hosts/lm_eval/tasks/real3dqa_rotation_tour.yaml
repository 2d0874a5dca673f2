task: real3dqa_rotation_tour
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: real3dqa_rotation
dataset_name: tour
