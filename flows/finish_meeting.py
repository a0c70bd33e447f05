from prefect import flow


@flow
def finish_meeting() -> None:
    raise NotImplementedError
