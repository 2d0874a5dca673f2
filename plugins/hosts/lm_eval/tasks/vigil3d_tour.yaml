task: vigil3d_tour
class: !function spatial_evals.plugins.hosts.lm_eval.task.SpatialTask
output_type: generate_until
dataset_path: vigil3d
dataset_name: tour
