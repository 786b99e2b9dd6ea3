"""The console's settings."""

from pydantic import Field, FilePath, SecretStr

from stream_al.config import Names, Section, WebSettings


class ConsoleSettings(Section):
    """Who may use the console, and what it shows them."""

    console_token: SecretStr | None = None
    console_token_file: FilePath | None = None
    """a file with the token that operators sign in with; or set STREAM_AL_CONSOLE_TOKEN"""
    behind_proxy: bool = False
    """a proxy does the sign-in, so no token is needed on any address"""
    allowed_hosts: Names = ()
    """the only host names by which browsers may reach the console, besides localhost, as A,B"""
    hide_suggestions: bool = True
    """hide the model's answer from those who are asked, so that it cannot influence them"""


class ListenSettings(WebSettings):
    """Another default port than the service's, so that both can run on one machine."""

    port: int = Field(default=8080, ge=0, le=65535)
    """the port to listen on; 0 picks a free one"""
