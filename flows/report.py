from prefect import flow


@flow
def report() -> None:
    raise NotImplementedError
