// Tells the engine that this page of the Prefect UI is open, so that it does not exit meanwhile.
(function connect() {
  const socket = new WebSocket(`ws://${location.host}/echo-notes/open-page`);
  socket.onclose = () => setTimeout(connect, 5000);
})();
