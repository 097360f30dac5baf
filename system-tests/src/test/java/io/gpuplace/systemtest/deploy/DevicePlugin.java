package io.gpuplace.systemtest.deploy;

import com.google.protobuf.ByteString;
import com.google.protobuf.Empty;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import io.grpc.CallOptions;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollIoHandler;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.unix.DomainSocketAddress;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Offers a node's stand-in GPUs to its kubelet as nvidia.com/gpu, the lowest first. A container gets the device files of
 * its own and the driver's library, as from NVIDIA's plugin. Messages are written by the numbers of the kubelet's api.proto.
 */
final class DevicePlugin implements AutoCloseable {
    private static final String SERVICE = "v1beta1.DevicePlugin";
    private static final String SOCKET = "gpus.sock";

    private final List<String> uuids;
    private final EventLoopGroup threads = new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory());
    private final Server server;

    /** @param folder the kubelet's, for the plugins' sockets */
    DevicePlugin(Path folder, List<String> uuids) throws IOException {
        this.uuids = uuids;
        Empty options = Empty.newBuilder()
                .setUnknownFields(UnknownFieldSet.newBuilder()
                        .addField(
                                2,
                                UnknownFieldSet.Field.newBuilder().addVarint(1).build())
                        .build())
                .build();
        Empty devices = repeated(1, uuids.stream().map(uuid -> message(uuid, "Healthy")));
        server = NettyServerBuilder.forAddress(
                        new DomainSocketAddress(folder.resolve(SOCKET).toString()))
                .channelType(EpollServerDomainSocketChannel.class)
                .bossEventLoopGroup(threads)
                .workerEventLoopGroup(threads)
                .addService(ServerServiceDefinition.builder(SERVICE)
                        .addMethod(method(SERVICE + "/GetDevicePluginOptions"), answering(_ -> options))
                        .addMethod(method(SERVICE + "/GetPreferredAllocation"), forEachContainer(this::prefer))
                        .addMethod(method(SERVICE + "/Allocate"), forEachContainer(this::allocate))
                        .addMethod(
                                method(SERVICE + "/ListAndWatch").toBuilder()
                                        .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
                                        .build(),
                                ServerCalls.asyncServerStreamingCall((_, stream) -> stream.onNext(devices)))
                        .build())
                .build()
                .start();

        ManagedChannel kubelet = Grpc.newChannelBuilder(
                        "unix://" + folder.resolve("kubelet.sock"), InsecureChannelCredentials.create())
                .build();
        ClientCalls.blockingUnaryCall(
                kubelet,
                method("v1beta1.Registration/Register"),
                CallOptions.DEFAULT.withWaitForReady().withDeadlineAfter(1, TimeUnit.MINUTES),
                message("v1beta1", SOCKET, "nvidia.com/gpu"));
        kubelet.shutdownNow();
    }

    private Empty prefer(Empty container) {
        long count = container.getUnknownFields().getField(3).getVarintList().getFirst();
        return repeated(
                1,
                ids(container).sorted(Comparator.comparingInt(uuids::indexOf)).limit(count));
    }

    private Empty allocate(Empty container) {
        Empty variables = repeated(
                1,
                Stream.of(message(
                        "NVIDIA_VISIBLE_DEVICES",
                        String.join(",", ids(container).toList()))));
        Empty mounts = repeated(
                2,
                Stream.of(
                        message("/stand-in", GpuNode.STAND_IN),
                        message("/usr/lib/libnvidia-ml.so.1", GpuNode.LIBRARIES + "/libnvidia-ml.so.1")));
        Empty devices = repeated(
                3,
                Stream.concat(Stream.of("ctl"), ids(container).map(uuids::indexOf))
                        .map(name -> message("/dev/nvidia" + name, "/dev/null", "rw")));
        return variables.toBuilder().mergeFrom(mounts).mergeFrom(devices).build();
    }

    private static Stream<String> ids(Empty container) {
        return firstField(container).map(ByteString::toStringUtf8);
    }

    private static Stream<ByteString> firstField(Empty message) {
        return message.getUnknownFields().getField(1).getLengthDelimitedList().stream();
    }

    private static ServerCallHandler<Empty, Empty> forEachContainer(UnaryOperator<Empty> answer) {
        return answering(request ->
                repeated(1, firstField(request).map(DevicePlugin::parse).map(answer)));
    }

    private static ServerCallHandler<Empty, Empty> answering(UnaryOperator<Empty> answer) {
        return ServerCalls.asyncUnaryCall((request, response) -> {
            response.onNext(answer.apply(request));
            response.onCompleted();
        });
    }

    /** An Empty keeps the fields that it doesn't know, and so can stand for any message. */
    private static MethodDescriptor<Empty, Empty> method(String name) {
        MethodDescriptor.Marshaller<Empty> any = ProtoUtils.marshaller(Empty.getDefaultInstance());
        return MethodDescriptor.newBuilder(any, any)
                .setFullMethodName(name)
                .setType(MethodDescriptor.MethodType.UNARY)
                .build();
    }

    private static Empty parse(ByteString bytes) {
        try {
            return Empty.parseFrom(bytes);
        } catch (InvalidProtocolBufferException malformed) {
            throw new AssertionError(malformed);
        }
    }

    /** With these as its fields 1, 2 and so on. */
    private static Empty message(String... fields) {
        Empty.Builder message = Empty.newBuilder();
        for (int i = 0; i < fields.length; i++) {
            message.mergeFrom(repeated(i + 1, Stream.of(fields[i])));
        }
        return message.build();
    }

    /** @param values strings or messages */
    private static Empty repeated(int number, Stream<?> values) {
        UnknownFieldSet.Field.Builder field = UnknownFieldSet.Field.newBuilder();
        values.forEach(value -> field.addLengthDelimited(
                value instanceof Empty message ? message.toByteString() : ByteString.copyFromUtf8(value.toString())));
        return Empty.newBuilder()
                .setUnknownFields(UnknownFieldSet.newBuilder()
                        .addField(number, field.build())
                        .build())
                .build();
    }

    @Override
    public void close() {
        server.shutdownNow();
        var _ = threads.shutdownGracefully();
    }
}
