"""corpusmill mix"""

import typer

mix = typer.Typer(no_args_is_help=True, help="Find mixture weights.", rich_markup_mode=None)
