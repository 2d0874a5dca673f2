task: scanreqa_rel_explore
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: scanreqa_rel
dataset_name: explore
