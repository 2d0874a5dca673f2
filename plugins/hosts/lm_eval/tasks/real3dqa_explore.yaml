task: real3dqa_explore
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: real3dqa
dataset_name: explore
