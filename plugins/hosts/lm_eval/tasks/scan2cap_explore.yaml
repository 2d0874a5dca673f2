task: scan2cap_explore
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: scan2cap
dataset_name: explore
