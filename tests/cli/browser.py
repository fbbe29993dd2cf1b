"""A headless Firefox that can reach nothing but this machine's loopback."""

import os
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from selenium import webdriver

ENVIRONMENT = Path(sys.prefix)

# With the driver named, Selenium has nothing to fetch; these make sure of it.
os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")

_OFFLINE = {
    "network.proxy.type": 1,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}


@contextmanager
def firefox(home, dark=False):
    # A port that is ours, and on which nothing listens.
    with socket.socket() as dead_proxy:
        dead_proxy.bind(("127.0.0.1", 0))
        options = webdriver.FirefoxOptions()
        options.binary_location = str(ENVIRONMENT / "bin/FirefoxApp/firefox")
        options.add_argument("-headless")
        options.preferences.update(_OFFLINE)
        options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if dark else 1)
        for scheme in ("http", "ssl", "socks"):
            options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
            options.set_preference(f"network.proxy.{scheme}_port", dead_proxy.getsockname()[1])
        # conda-forge's Firefox does not look for GTK in its own environment.
        variables = {"HOME": str(home), "LD_LIBRARY_PATH": str(ENVIRONMENT / "lib"), "PATH": os.defpath}
        service = webdriver.FirefoxService(str(ENVIRONMENT / "bin/geckodriver"), env=variables)
        with webdriver.Firefox(options, service) as driver:
            yield driver


@contextmanager
def serving(page):
    """The address of a server that answers everything with the page, and the paths it is asked for."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", paths
        finally:
            server.shutdown()
