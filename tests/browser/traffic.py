"""What a page has asked of the server, and whether that has been answered, read from the dashboard's socket.

The page itself does not show this: between a click and the start of the script, it still says that nothing is running.
"""

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

RERUN = "rerun_script"


class Traffic:
    """``requests`` has the kind of each message that a user's action sent. A progress bar's ticks are left out."""

    def __init__(self, page):
        self.requests = []
        self._awaited = None  # the fragment whose run was asked for and has not ended, or "" for the whole page
        self._has_begun = False  # a run, since the last request
        self._is_running = False
        page.on("websocket", self._follow)

    @property
    def is_quiet(self):
        return self._awaited is None and not self._is_running

    def _follow(self, socket):
        self._awaited = ""
        self._is_running = False
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)

    def _sent(self, payload):
        message = BackMsg.FromString(payload)
        kind = message.WhichOneof("type")
        if kind == "app_heartbeat" or message.rerun_script.is_auto_rerun:
            return
        self.requests.append(kind)
        if kind == RERUN:
            self._awaited = message.rerun_script.fragment_id
            self._has_begun = False

    def _received(self, payload):
        message = ForwardMsg.FromString(payload)
        if message.HasField("new_session"):
            self._is_running = self._has_begun = True
        elif message.HasField("script_finished"):
            status = message.script_finished
            self._is_running = status == ForwardMsg.FINISHED_EARLY_FOR_RERUN
            is_only_a_tick = status == ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY and self._awaited == ""
            if self._has_begun and not self._is_running and not is_only_a_tick:
                self._awaited = None
