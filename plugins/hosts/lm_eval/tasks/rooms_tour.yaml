task: rooms_tour
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: rooms
dataset_name: tour
