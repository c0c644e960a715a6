"""Who is visiting, and so which saved studies are theirs."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st

from clinml.base.paths import home
from clinml.ui.launch import LOOPBACK

_PROXY_HEADERS = {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"}


@dataclass(frozen=True)
class Visitor:
    """``folder`` holds their studies. Without one, nothing of theirs is written to disk.

    Only the host, alone on their own machine, may name paths or start downloads.
    """

    folder: Path | None
    is_host: bool = False


def is_shared(address: str | None, allowed_hosts: list[str], headers: Mapping[str, str]) -> bool:
    """Whether anyone but the host may be visiting. Any one sign is enough."""
    headers = {name.lower(): value for name, value in headers.items()}
    hosts = [*allowed_hosts, urlsplit("//" + headers.get("host", "localhost")).hostname]
    return (
        os.environ.get("CLINML_SHARED", "0") not in ("", "0")
        or any(host not in LOOPBACK for host in (address, *hosts))
        or bool(_PROXY_HEADERS & headers.keys())
    )


def has_sign_in() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def current_visitor() -> Visitor:
    if has_sign_in():
        if not (st.user.get("is_logged_in") and st.user.get("sub")):
            return Visitor(None)
        identity = f"{st.user.get('iss')}\n{st.user.get('sub')}"
        return Visitor(home() / "users" / hashlib.sha256(identity.encode()).hexdigest())
    if is_shared(st.get_option("server.address"), list(st.get_option("server.allowedHosts")), st.context.headers):
        return Visitor(None)
    return Visitor(home(), is_host=True)
