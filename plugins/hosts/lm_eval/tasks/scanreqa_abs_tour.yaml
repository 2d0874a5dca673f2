task: scanreqa_abs_tour
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: scanreqa_abs
dataset_name: tour
