//go:build !linux

package chips

import (
	"errors"
	"os"
)

func lockByte(*os.File, int) error { return errors.New("I2C and SPI need Linux") }
