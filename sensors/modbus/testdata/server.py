"""Serves units 1 and 2 with pymodbus, at HOST:PORT or on a serial port."""
import asyncio
import sys

from pymodbus.constants import Endian
from pymodbus.datastore import ModbusSequentialDataBlock as Block
from pymodbus.datastore import ModbusServerContext, ModbusSlaveContext, ModbusSparseDataBlock
from pymodbus.framer.rtu_framer import ModbusRtuFramer
from pymodbus.payload import BinaryPayloadBuilder
from pymodbus.server.async_io import ModbusSerialServer, ModbusTcpServer


def unit(number):
    big = BinaryPayloadBuilder(byteorder=Endian.Big, wordorder=Endian.Big)
    big.add_16bit_int(-215)
    big.add_32bit_float(230.1)
    big.add_32bit_int(-70000)
    little = BinaryPayloadBuilder(byteorder=Endian.Big, wordorder=Endian.Little)
    little.add_32bit_uint(4000000000)
    return ModbusSlaveContext(
        zero_mode=True,
        co=Block(0, [False] * 4),
        di=Block(0, [False, True]),
        hr=Block(0, [number, 0, 0]),
        ir=ModbusSparseDataBlock({**dict(enumerate(big.to_registers())), **dict(enumerate(little.to_registers(), 6))}),
    )


async def serve(where):
    context = ModbusServerContext(slaves={1: unit(1), 2: unit(2)}, single=False)
    if where.startswith("/"):
        await ModbusSerialServer(context, ModbusRtuFramer, port=where, baudrate=19200, ignore_missing_slaves=True).start()
    else:
        host, port = where.split(":")
        server = ModbusTcpServer(context, address=(host, int(port)), allow_reuse_address=True, ignore_missing_slaves=True)
        running = asyncio.create_task(server.serve_forever())
        await server.serving
    print("ready", flush=True)
    await asyncio.Event().wait()


asyncio.run(serve(sys.argv[1]))
