package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/config"
	"example.com/headgate/routes"
)

func TestOnlyPublicRoutesMayListenBeyondLoopback(t *testing.T) {
	for listen, refused := range map[string]bool{
		"127.0.0.1:0": false, "127.0.0.2:0": false, "[::1]:0": false, "localhost:0": false,
		":0": true, "0.0.0.0:0": true, "[::]:0": true, "192.0.2.1:0": true,
	} {
		private := config.Config{Listen: listen, Routes: handlers.Stock()}
		public := config.Config{Listen: listen, Routes: []*routes.Route{handlers.Stock()[0].Public()}}
		if err := private.CheckExposure(); refused {
			assert.ErrorContains(t, err, "POST /activity.{format} would be open to anyone", listen)
		} else {
			assert.NoError(t, err, listen)
		}
		assert.NoError(t, public.CheckExposure(), listen)
	}
}
