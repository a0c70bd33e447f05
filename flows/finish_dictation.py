from prefect import flow


@flow
def finish_dictation() -> None:
    raise NotImplementedError
