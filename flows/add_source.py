from prefect import flow


@flow
def add_source() -> None:
    raise NotImplementedError
