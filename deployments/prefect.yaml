# The engine deploys every entry when it starts. Commands run the deployments named `local`.
# What you set in the Prefect UI is kept until you change that deployment's entry here.
name: echo-notes
pull: []
deployments:
  - name: local
    entrypoint: flows.process.process
  - name: local
    entrypoint: flows.transcribe.transcribe
  - name: local
    entrypoint: flows.analyze.analyze
  - name: local
    entrypoint: flows.extract_memory.extract_memory
  - name: local
    entrypoint: flows.finish_live.finish_live
  - name: local
    entrypoint: flows.finish_meeting.finish_meeting
  - name: local
    entrypoint: flows.add_source.add_source
  - name: local
    entrypoint: flows.maintain.maintain
  - name: local
    entrypoint: flows.translate.translate
  # Schedules are off until the user switches them on in the Prefect UI. Intervals are in seconds.
  - name: local
    entrypoint: flows.sweep.sweep
    schedules: [{ interval: 900, active: false }]
  - name: local
    entrypoint: flows.clear_checkpoints.clear_checkpoints
    schedules: [{ interval: 86400, active: false }]
  - name: local
    entrypoint: flows.apply_inbox.apply_inbox
    schedules: [{ interval: 300, active: false }]
  - name: local
    entrypoint: flows.index.index
    schedules: [{ interval: 3600, active: false }]
  - name: local
    entrypoint: flows.report.report
    schedules: [{ interval: 604800, active: false }]
