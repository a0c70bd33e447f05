# The engine deploys every flow listed here when it starts.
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
    entrypoint: flows.apply_inbox.apply_inbox
