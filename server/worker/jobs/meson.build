# Takes a job from its order to its report.
needs = [worker_gl]
sources = files('capture_pipeline.c', 'job_runner.c', 'session_maps.c')
