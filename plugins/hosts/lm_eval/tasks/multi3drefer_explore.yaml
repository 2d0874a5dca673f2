task: multi3drefer_explore
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: multi3drefer
dataset_name: explore
