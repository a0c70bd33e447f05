from prefect import flow


@flow
def maintain() -> None:
    raise NotImplementedError
