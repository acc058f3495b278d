"""From MQTT messages to the samples of assets."""
