"""The baselines, as a process: `stock_paho.py PORT republish|discard QOS`."""

import json
import sys

import paho.mqtt.client as mqtt

RESULTS = "faultlore/plant/result"


def republish(client, _, message):
    client.publish(RESULTS, json.dumps(json.loads(message.payload)))


def discard(client, _, message):
    pass


if __name__ == "__main__":
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_message = {"republish": republish, "discard": discard}[sys.argv[2]]
    # An empty callback cannot say when it is through, so a last message asks.
    client.message_callback_add("sensors/plant/end", lambda *_: client.publish(RESULTS))
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.connect("127.0.0.1", int(sys.argv[1]))
    client.subscribe("sensors/plant/#", qos=int(sys.argv[3]))
    client.loop_forever()
