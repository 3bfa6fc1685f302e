version: v2
lint:
  use: [STANDARD, COMMENT_SERVICE, COMMENT_RPC]
  except:
    # Every owner of records answers the calls in records.proto with the same messages.
    - RPC_REQUEST_RESPONSE_UNIQUE
breaking:
  use: [WIRE_JSON]
