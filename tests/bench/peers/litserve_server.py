"""The same service on LitServe: python -m bench.peers.litserve_server PORT WORKERS"""

import sys

import litserve

from bench.peers.fastapi_server import decode, encode, load


class Api(litserve.LitAPI):
    def setup(self, device):
        self.sample = load()

    def decode_request(self, request):
        return decode(request)

    def predict(self, inputs):
        return self.sample(inputs)

    def encode_response(self, draws):
        return encode(draws)


if __name__ == "__main__":
    port, workers = map(int, sys.argv[1:])
    server = litserve.LitServer(Api(), accelerator="cpu", workers_per_device=workers, fast_queue=True)
    server.run("127.0.0.1", port, log_level="warning", generate_client_file=False, access_log=False)
