"""The capture process: devices -> disk -> streaming recogniser. It never imports Prefect."""
