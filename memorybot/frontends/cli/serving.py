"""The subcommands that start a server."""

import click

from memorybot.frontends.cli.run import Run


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--lookups", is_flag=True, help="Let callers look up, list and read the whole store.")
@click.pass_obj
def serve(run: Run, port: int, host: str, lookups: bool) -> None:
    """Answer POST /messages for many users, each with a memory of their own."""
    from memorybot.frontends.cli.servers import run_service

    run_service(run.open_bot(), host, port, is_store_named=run.store is not None, lookups=lookups)


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=8501, show_default=True)
@click.pass_obj
def web(run: Run, port: int) -> None:
    """Chat in a browser, on this machine."""
    from memorybot.frontends.cli.servers import run_browser_page

    run_browser_page(run.open_bot(), port)


@click.command()
@click.option("--read-only", is_flag=True, help="Do not offer the tool that remembers facts.")
@click.pass_obj
def mcp(run: Run, read_only: bool) -> None:
    """Serve your documents and memory to another assistant, by the Model Context Protocol on stdio."""
    from memorybot.frontends.cli.servers import run_mcp_server

    run_mcp_server(run.open_bot(), run.store, read_only)


COMMANDS = (serve, web, mcp)
