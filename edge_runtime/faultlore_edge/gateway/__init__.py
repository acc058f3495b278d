"""The gateway process: assets, their connections, and the commands that they obey.

The main thread runs `service.Gateway`. Each asset has a `Station` there, which feeds its
`LiveAsset` and publishes what comes of it. A command goes to the one `Worker` thread, where the
asset's `Desk` checks it and its `Steward` carries it out. `StateFolder` holds all that is kept.
"""
