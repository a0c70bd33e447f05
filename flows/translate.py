from prefect import flow


@flow
def translate() -> None:
    raise NotImplementedError
