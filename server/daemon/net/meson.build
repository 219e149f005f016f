# Sockets, framing and who may connect.
needs = [core_base, wire, libuv, sodium]
sources = files('address.c', 'connection.c', 'listener_socket.c', 'peer_user.c', 'token.c')
