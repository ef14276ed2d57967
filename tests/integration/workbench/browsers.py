"""The machine's own browsers, with nothing running in the background that would use the network."""

import shutil

QUIET_CHROMIUM = [
    f"--disable-{feature}"
    for feature in ("background-networking", "component-update", "sync", "quic")
]
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


def launch(playwright, name):
    """None if it is not on PATH."""
    if not (path := shutil.which(name) or shutil.which(f"{name}-esr")):
        return None
    if name == "chromium":
        return playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=path, firefox_user_prefs=QUIET_FIREFOX
    )
